"""The pages on terms are true."""

import doctest

import pytest

from tests.networks.terms.reference import PAGE, page


def test_the_reference_is_up_to_date():
    assert PAGE.read_text(encoding="utf-8") == page(), "python -m tests.networks.terms.reference"


@pytest.mark.parametrize("name", ["terms.md", pytest.param("extending.md", marks=pytest.mark.slow)])
def test_examples(name):
    path = str(PAGE.with_name(name))
    assert doctest.testfile(path, module_relative=False, encoding="utf-8").failed == 0
