source: >-
  CUDA: the targets that each toolkit's nvcc accepts; the tests hold the entries against the installed nvcc.
  ROCm: the default targets of rccl-tests; no ROCm version is recorded for them.
architectures:
  - {name: "5.0", accel: cuda, toolkits: "<13"}
  - {name: "5.2", accel: cuda, toolkits: "<13"}
  - {name: "6.0", accel: cuda, toolkits: "<13"}
  - {name: "6.1", accel: cuda, toolkits: "<13"}
  - {name: "7.0", accel: cuda, toolkits: "<13", default: true}
  - {name: "7.5", accel: cuda, default: true}
  - {name: "8.0", accel: cuda, default: true}
  - {name: "8.6", accel: cuda, toolkits: ">=11.1"}
  - {name: "8.7", accel: cuda, toolkits: ">=11.5"}
  - {name: "8.9", accel: cuda, toolkits: ">=11.8"}
  - {name: "9.0", accel: cuda, toolkits: ">=11.8", default: true}
  - {name: "9.0a", accel: cuda, toolkits: ">=12.0"}
  - {name: "10.0", accel: cuda, toolkits: ">=12.8", default: true}
  - {name: "10.0a", accel: cuda, toolkits: ">=12.8"}
  - {name: "10.0f", accel: cuda, toolkits: ">=12.9"}
  - {name: "10.3", accel: cuda, toolkits: ">=12.9"}
  - {name: "11.0", accel: cuda, toolkits: ">=13.0"}
  - {name: "12.0", accel: cuda, toolkits: ">=12.8"}
  - {name: "12.0a", accel: cuda, toolkits: ">=12.8"}
  - {name: "12.0f", accel: cuda, toolkits: ">=12.9"}
  - {name: "12.1", accel: cuda, toolkits: ">=12.9"}
  - {name: gfx906, accel: rocm}
  - {name: gfx908, accel: rocm}
  - {name: gfx90a, accel: rocm, default: true}
  - {name: gfx942, accel: rocm, toolkits: ">=6.0", default: true}
  - {name: gfx950, accel: rocm}
  - {name: gfx1030, accel: rocm}
  - {name: gfx1100, accel: rocm}
  - {name: gfx1101, accel: rocm}
  - {name: gfx1102, accel: rocm}
  - {name: gfx1151, accel: rocm}
  - {name: gfx1200, accel: rocm}
  - {name: gfx1201, accel: rocm}
