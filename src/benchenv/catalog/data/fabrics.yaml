# Sources disagree, and none of these was tried here. A site can override any value.
fabrics:
  - name: infiniband
    description: InfiniBand on bare metal
    transport: IB
    settings:
      - source: the Slurm examples of coreweave/nccl-tests
        date: 2026-08
        between_nodes: true
        env: {NCCL_COLLNET_ENABLE: 0}
        site_values: [NCCL_IB_HCA, NCCL_SOCKET_IFNAME]

  - name: infiniband-vm
    description: InfiniBand in virtual machines, as on Azure
    transport: IB
    settings:
      - source: Azure's node health checks
        date: 2026-05
        library: nccl
        env: {CUDA_DEVICE_ORDER: PCI_BUS_ID}
      # coreweave/nccl-tests reports a fault on H100 up to NCCL 2.18.1.
      - source: Azure's node health checks
        date: 2026-05
        library: nccl
        versions: {nccl: ">2.18.1"}
        env: {NCCL_IB_PCI_RELAXED_ORDERING: 1}
      - source: Azure's node health checks
        date: 2026-05
        library: rccl
        env: {NCCL_IB_PCI_RELAXED_ORDERING: 1}

  - name: roce
    description: RDMA over Converged Ethernet
    transport: IB
    settings:
      - source: NCCL's troubleshooting guide
        date: 2026-08
        between_nodes: true
        site_values: [NCCL_IB_TC]
      - source: NCCL's troubleshooting guide
        date: 2026-08
        library: nccl
        versions: {nccl: "<2.21"}
        between_nodes: true
        site_values: [NCCL_IB_GID_INDEX]
      - source: the RCCL environment files of ROCm/cvs
        date: 2026-08
        library: rccl
        between_nodes: true
        env: {NCCL_IB_GID_INDEX: 1}

  - name: pollara
    description: AMD Pensando Pollara, with the ANP plugin. The NIC firmware of the host must match that of an image
    transport: [RCCL-ANP, ROCM-IB, IB]
    settings:
      - source: "ROCm/container-toolkit#96 and ROCm/cvs"
        date: 2026-08
        library: rccl
        env:
          NCCL_NET_PLUGIN: librccl-anp.so
          NCCL_IB_GID_INDEX: 1
          NCCL_IB_USE_INLINE: 1
          NCCL_GDR_FLUSH_DISABLE: 1
          NCCL_PXN_DISABLE: 0
          NCCL_IGNORE_CPU_AFFINITY: 1
          HSA_NO_SCRATCH_RECLAIM: 1
      - source: "ROCm/container-toolkit#96"
        date: 2026-02
        library: rccl
        env:
          RCCL_AINIC_ROCE: 1
          RCCL_LL128_FORCE_ENABLE: 1
          NCCL_IB_PCI_RELAXED_ORDERING: 1
          NCCL_IB_QPS_PER_CONNECTION: 1
          NCCL_GDRCOPY_ENABLE: 0
          RCCL_GDR_FLUSH_GPU_MEM_NO_RELAXED_ORDERING: 0
          UCX_UNIFIED_MODE: y
      # ROCm/cvs has 0, 0 and 1 for these.
      - source: "ROCm/container-toolkit#96"
        date: 2026-02
        library: rccl
        env: {NCCL_IB_TC: 96, NCCL_IB_FIFO_TC: 184, NCCL_NET_OPTIONAL_RECV_COMPLETION: 0}

  - name: slingshot
    description: HPE Slingshot 11 with the aws-ofi-nccl plugin, as far as CSCS, HPE and Isambard agree
    transport: cxi
    settings:
      - source: eth-cscs/cscs-docs, HewlettPackard/shs-ccl-docs and the Isambard docs
        date: 2026-08
        env:
          NCCL_NET_GDR_LEVEL: PHB
          NCCL_CROSS_NIC: 1
          FI_CXI_DEFAULT_CQ_SIZE: 131072
          FI_CXI_DISABLE_HOST_REGISTER: 1
          FI_MR_CACHE_MONITOR: userfaultfd
      # HPE says to leave it unset on one node.
      - source: eth-cscs/cscs-docs, HewlettPackard/shs-ccl-docs and the Isambard docs
        date: 2026-08
        between_nodes: true
        env: {NCCL_NET: AWS Libfabric}
      - source: eth-cscs/cscs-reframe-tests
        date: 2026-08
        library: rccl
        env: {NCCL_GDRCOPY_ENABLE: 1, NCCL_NET_FORCE_FLUSH: 1, FI_CXI_DISABLE_NON_INJECT_MSG_IDC: 1}

  - name: slingshot-cscs
    description: Slingshot as CSCS sets it
    extends: slingshot
    settings:
      - source: eth-cscs/cscs-docs
        date: 2026-08
        env: {FI_CXI_DEFAULT_TX_SIZE: 16384, FI_CXI_RX_MATCH_MODE: software, MPICH_GPU_SUPPORT_ENABLED: 0}
      - source: eth-cscs/cscs-docs
        date: 2026-08
        library: nccl
        versions: {nccl: ">=2.27"}
        env: {NCCL_PROTO: ^LL128}

  - name: slingshot-hpe
    description: Slingshot as HPE sets it
    extends: slingshot
    settings:
      - source: ccl_env.sh of HewlettPackard/shs-ccl-docs
        date: 2026-08
        env:
          FI_CXI_DEFAULT_TX_SIZE: 2048
          FI_CXI_RX_MATCH_MODE: hybrid
          FI_CXI_RDZV_THRESHOLD: 0
          FI_CXI_RDZV_GET_MIN: 0
          FI_CXI_RDZV_EAGER_SIZE: 0
          HSA_FORCE_FINE_GRAIN_PCIE: 1
      # SLURM_NETWORK stands for srun --network.
      - source: ccl_env.sh of HewlettPackard/shs-ccl-docs
        date: 2026-08
        between_nodes: true
        env: {FI_CXI_RDZV_PROTO: alt_read, SLURM_NETWORK: disable_rdzv_get}
        site_values: [NCCL_SOCKET_IFNAME]

  - name: efa
    description: AWS Elastic Fabric Adapter on p4 and p5, which needs no setting from aws-ofi-nccl 1.7 on
    transport: efa
    settings:
      - source: doc/efa-env-var.md of aws/aws-ofi-nccl
        date: 2026-12
        versions: {aws-ofi-nccl: "<1.7"}
        between_nodes: true
        env: {FI_EFA_USE_DEVICE_RDMA: 1}
      - source: doc/efa-env-var.md of aws/aws-ofi-nccl
        date: 2026-12
        versions: {aws-ofi-nccl: "<1.6"}
        between_nodes: true
        env: {FI_PROVIDER: efa, NCCL_PROTO: simple}
