"""The graph on the device, behind accessors that hide how it is stored."""
