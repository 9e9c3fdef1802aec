"""The benchmark behind scripts/bench. Each section is a module with `measure(rounds)`."""
