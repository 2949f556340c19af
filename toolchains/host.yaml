name: host
source: Whatever is installed where the build runs.
default: false
