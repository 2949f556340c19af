"""Pull requests to easybuild-easyconfigs and spack-packages."""
