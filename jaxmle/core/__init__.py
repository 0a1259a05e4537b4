"""What every other part agrees on: the family protocol, statuses and errors."""
