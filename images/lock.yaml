# Written by `make publish`.
pipelines: {}
tasks: {}
version: 0.1.0
