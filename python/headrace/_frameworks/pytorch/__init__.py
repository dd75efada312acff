"""The loader of `to_torch`, its copies to a device, and its use by Lightning and Accelerate."""
