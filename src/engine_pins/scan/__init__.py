"""What a release breaks in code and in launch options, found without running it."""
