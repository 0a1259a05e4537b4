"""The everyday layer: data in, labelled results out."""
