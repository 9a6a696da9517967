"""Builds the tarball and the wheels, which run on any x86-64 Linux with glibc 2.28 or later."""
