"""One function per verb, shared by the front doors."""
