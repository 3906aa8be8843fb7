# Peaks as their makers state them. A GPU takes each key from the first entry that matches it and has that key.
knowledge: 1

# GB/s in one direction, and the share of that which a large pinned copy reaches. The share was measured on PCIe 5.
links:
  - {name: PCIe 3 x16, rate: 15.75, efficiency: 85%}
  - {name: PCIe 4 x16, rate: 31.5, efficiency: 85%}
  - {name: PCIe 5 x16, rate: 63, efficiency: 85%}
  - {name: NVLink-C2C, rate: 450, efficiency: 85%}

# Memory in GB/s. Arithmetic in TFLOP/s without sparsity; `half` is FP16 or BF16 on tensor cores.
gpus:
  - {vendor: AMD, matches: 'MI300X', memory_rate: 5300, fp32: 163, tf32: 654, half: 1307, link: PCIe 5 x16}
  - {vendor: AMD, matches: 'MI210', memory_rate: 1638, fp32: 45.3, half: 181}
  - {vendor: AMD, link: PCIe 4 x16, warp_size: 64, reserved_shared_bytes: 0, queue_depth: 0}

  - {matches: 'GH200|GB[23]00', link: NVLink-C2C}
  - {matches: '\bB200', memory_rate: 7700, fp32: 75, tf32: 1100, half: 2250}
  - {matches: '\bH200( MIG|$)', all_sms: 132, memory_rate: 4800, fp32: 67, tf32: 494, half: 989}
  - {matches: 'H100 PCIe', all_sms: 114, memory_rate: 2000, fp32: 51, tf32: 378, half: 756}
  - {matches: 'H100 (80GB HBM3|SXM)', all_sms: 132, memory_rate: 3350, fp32: 67, tf32: 494, half: 989}
  - {matches: 'A100-SXM4-80GB', memory_rate: 2039}
  - {matches: 'A100.80GB.PCIe', memory_rate: 1935}
  - {matches: 'A100.*40GB', memory_rate: 1555}
  - {matches: '\bA100\b', all_sms: 108, fp32: 19.5, tf32: 156, half: 312}
  - {matches: '\bL40S\b', memory_rate: 864, fp32: 91.6, tf32: 183, half: 362}
  - {matches: '\bL4\b', memory_rate: 300, fp32: 30.3, tf32: 60, half: 121}
  - {matches: 'V100-(SXM2|DGXS)', memory_rate: 900, fp32: 15.7, half: 125}
  - {matches: '\bT4\b', memory_rate: 320, fp32: 8.1, half: 65}

  - {since: 9, link: PCIe 5 x16}
  - {since: 8, link: PCIe 4 x16, reserved_shared_bytes: 1024}
  - {link: PCIe 3 x16, warp_size: 32, register_unit: 256, register_files: 4, shared_unit: 128, queue_depth: 1024}

# The last entry is for every other trace.
vendors:
  - name: AMD
    matches: '^hip[A-Z]|^AMD |^Cijk_|^__amd_'
    words:
      CUDA graph: HIP graph
      CUDA_LAUNCH_BLOCKING: HIP_LAUNCH_BLOCKING
      PYTORCH_CUDA_ALLOC_CONF: PYTORCH_HIP_ALLOC_CONF
      CUDA: HIP
      cuDNN: MIOpen
      cuBLAS: hipBLASLt
      NCCL: RCCL
      nvidia-smi -q -d PERFORMANCE: amd-smi metric
      nvidia-smi topo -m: amd-smi topology
      Nsight Compute: rocprof-compute
      Nsight Systems: the trace
      tensor cores: matrix cores
      (SM): (CU)
      SMs: CUs
      warps: wavefronts
      cudaMalloc: hipMalloc
      cudaFree: hipFree
      cudaMemcpy: hipMemcpy
  - {name: NVIDIA, matches: ''}
