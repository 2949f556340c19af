"""What every stage needs: errors, names, files, YAML and processes."""
