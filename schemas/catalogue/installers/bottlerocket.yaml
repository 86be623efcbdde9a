all: {}
