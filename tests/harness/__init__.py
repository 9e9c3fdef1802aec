"""What tests need in order to use wakeline and real hosts as a person would. See ../README.md."""
