matrix:
  suites: [canary]
installs:
  - prefix: ../.benchenv/mvapich
site:
  prefix: ../.benchenv/easybuild  # keeps the canary out of the site's own module tree
