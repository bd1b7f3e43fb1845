"""Having the model write a call, a program or its message."""
