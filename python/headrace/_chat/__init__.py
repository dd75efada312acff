"""`tokenize_chat`: a model's own template, and labels for the assistant's turns alone."""
