# Written by `make publish`.
pipelines: {}
tasks: {}
version: 0.2.0
