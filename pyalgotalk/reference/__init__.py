"""Short, slow, pure Python that reads like the papers. It shares no code with the core."""
