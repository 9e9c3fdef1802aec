"""Installing, checking, updating and removing wakeline."""
