"""One model fitted to each of many data sets."""
