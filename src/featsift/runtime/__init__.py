"""Compiling, threads, progress and stopping: what every layer runs on."""
