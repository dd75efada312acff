"""The operators of `Dataset`, in families. Each class here is one of its bases."""
