# What a kernel is, by its name. In each table the first entry that matches counts.
knowledge: 1

families:
  - {name: collective, matches: '(?i)^(void )?nccl|nvshmem|deep_ep|cross_device_reduce|(one|two)_shot_all_reduce'}
  # FlashInfer and vLLM keep these beside their attention kernels, and name them for those.
  - {name: reduction, matches: '(?i)flashinfer::(norm|sampling)::|flashinfer\w*(rmsnorm|layernorm|sampling)'}
  - {name: other, matches: '(?i)reshape_and_cache|concat_and_cache|flashinfer::.*(activation::|Rotary|Rope|AppendPaged|MergeState)|flashinfer\w*quantiz'}
  - {name: attention, matches: '(?i)flash|fmha|sdpa|attention|attn'}
  - {name: convolution, matches: '(?i)conv([^e]|$)|fprop|dgrad|wgrad|winograd|scudnn|fft2d_[rc]2[rc]'}
  - {name: gemm, matches: '(?i)gemm|gemv|nvjet|matmul|^triton_tem_|^Cijk_|wvSplitK|^(void )?(marlin\w*::)?Marlin|machete|fused_moe_kernel|fmoe_|^bmm_|_gg_'}
  - {name: fused, matches: '(?i)^triton_\w+_fused|fusion|multi_tensor_apply'}
  - {name: elementwise, matches: '(?i)at::native::.*elementwise_kernel'}
  - {name: elementwise, matches: '(?i)^cupy_\w+__\w+_\w+$|^cupy_(copy|multiply|add|subtract|true_divide)'}
  - {name: reduction, matches: '(?i)reduce|softmax|norm|^cupy_(sum|mean|max|min)'}

precisions:
  - {name: tf32, matches: 'tf32|tensorop_s1688|_s1688gemm_\d'}
  - {name: fp4, matches: '(?i)e2m1|fp4'}
  - {name: fp8, matches: '(?i)e4m3|e5m2|fp8|^nvjet_(sm\d+_)?[qr]|^Cijk_\w+_F8'}
  - {name: bf16, matches: '(?i)bf16|bfloat16|^nvjet_(sm\d+_)?t'}
  - {name: fp16, matches: '(?i)f16|fp16|hgemm|_h\d{3,5}(gemm|cudnn)|half|^nvjet_(sm\d+_)?h'}
  - {name: fp64, matches: '[dz]gemm|f64|_d884|float64|complex128|<(c10::complex<)?double|unsigned int, double'}
  - {name: fp32, matches: 'sgemm|_scudnn_|f32f32_f32f32_f32|cf32cf32|simt_s|(grad\w*_engine\w*|winograd\w+|fft2d_\w+)<float'}

# What a kernel is for, where a rule needs to know more than its family.
tasks:
  - {name: to_channels_last, matches: 'nchwToNhwc|batched_transpose'}
  - {name: to_channels_first, matches: 'nhwcToNchw'}
  - {name: channel_sums, matches: 'batch_norm_(backward|collect_statistics)_kernel|bn_(fw_tr|bw)_1C11'}
  - {name: channel_scaling, matches: 'batch_norm_transform_input_kernel|bn_fw_inf_1C11_kernel_NCHW'}
  - {name: log_softmax, matches: 'LogSoftMax|log_softmax|softmax_warp_\w+<.*, (\(bool\)1|true), (\(bool\)0|false)>'}
  - {name: softmax_backward, matches: '(?i)^[^(]*softmax_?(warp_)?backward'}
  - {name: softmax, matches: 'cunn_SoftMaxForward|softmax_warp_forward|triton_softmax'}
  - {name: sort, matches: '(?i)^[^(]*(sort|topk)'}
  - {name: select, matches: 'DeviceSelect|DeviceCompact|write_indices|cupy_nonzero|cupy_getitem_mask'}
  - {name: any, matches: 'or_kernel_cuda'}
  - {name: unfold, matches: '\b(im2col|col2im|vol2col|col2vol)_kernel'}
  - {name: unaligned_by_one, matches: '(tensorop|wmma)\w*(f16|bf16)\w*_align1\b'}
  - {name: unaligned_by_two, matches: '(tensorop|wmma)\w*(f16|bf16)\w*_align2\b'}
  - {name: fused_update, matches: 'multi_tensor_apply_kernel<.*Fused'}
  - {name: foreach_update, matches: 'multi_tensor_apply_kernel<.*PointwiseOp.*divides'}
  - {name: foreach, matches: 'multi_tensor_apply_kernel'}
  - {name: update, matches: 'addcdiv_cuda_kernel'}
  - {name: choose_token, matches: 'ArgMaxOps'}
  - {name: concatenate, matches: 'CatArrayBatchedCopy|^cupy_concatenate'}
  - {name: flush_cache, matches: 'FillFunctor<int>'}
  - {name: recurrent_cell, matches: '(lstm|gru)_cell_forward'}
  - {name: embedding_gradient, matches: 'embedding_backward_feature_kernel|compute_grad_weight|sum_and_scatter'}
  - {name: training_only, matches: 'batch_norm_collect_statistics_channels_last|batch_norm_update_stats|fused_dropout_kernel|batchnorm_fwtr'}
  - {name: copy, matches: 'direct_copy_kernel'}
  - {name: experts, matches: '(?i)moe|matmul_ogs|grouped_?gemm|GroupProblemShape|topk_?gating|deep_ep'}
  - {name: tuning, matches: 'Redzone|DelayKernel|xla_fp_comparison|redzone_checker'}

# Their makers have tuned these kernels, and a user cannot change them.
libraries:
  - {name: MIOpen, matches: '(?i)miopen|^igemm_|^naive_conv|^Sp3Asm'}
  - {name: hipBLASLt, matches: '^(Custom_)?Cijk_'}
  - {name: Composable Kernel, matches: '\bck(_tile)?::|^_ZN2ck|aiter::'}
  - {name: cuDNN, matches: '(?i)cudnn|implicit_convolve|xmma_(fprop|dgrad|wgrad)|[dw]grad\w*_engine|fft2d_[rc]2[rc]|nchwToNhwc|nhwcToNchw'}
  - {name: FlashAttention, matches: '(?i)flash::|flash_(fwd|bwd)'}
  - {name: FlashInfer, matches: '(?i)flashinfer'}
  - {name: CUTLASS, matches: '(?i)cutlass|fmha'}
  - {name: cuBLAS, matches: '(?i)nvjet|xmma|cublas|gemv[2xNT]|gemmk1|gemmSN|splitKreduce'}
  - {name: cuBLAS, matches: '(?i)^(void )?(maxwell|pascal|volta|turing|ampere|hopper|blackwell|sm\d+)_'}
  - {name: cuFFT, matches: '(?i)cufft|(regular|vector|bluestein|prime)_fft'}
  - {name: cuSPARSE, matches: '(?i)cusparse'}
  - {name: cuSOLVER, matches: '(?i)cusolver|^(void )?(gesvd|svd_\w+_rotate|geqr|getrf|potrf|syev|sytrd|orgqr|ormqr)'}
  - {name: MAGMA, matches: '(?i)magma'}
  - {name: CUB, matches: '(?i)\bcub::'}
  - {name: Marlin, matches: '(?i)marlin|machete'}
  - {name: DeepGEMM, matches: 'deep_gemm::'}
  - {name: TensorRT-LLM, matches: 'tensorrt_llm::|^bmm_\w+_sm\d+|^fmhaSm\d+'}
  - {name: triton_kernels, matches: '^_(p_)?matmul_ogs'}
  - {name: AITER, matches: '^(aiter::)?fmoe_|^_ZN5aiter'}
  - {name: Inductor, matches: '^triton_tem_'}
  - {name: XLA, matches: '^gemm_fusion'}

# Kernels that wait for other GPUs.
collectives:
  - {library: NCCL, matches: '^nccl\w*SendRecv', comm: exchange}
  - {library: NCCL, matches: '^nccl\w*_ReduceScatter', comm: collective}
  - {library: NCCL, matches: '^nccl\w*_(Broadcast|Reduce)', comm: rooted}
  - {library: NCCL, matches: '^[nr]ccl', comm: collective}
  - {library: NCCL, matches: '^msccl'}
  - {library: Transformer Engine, matches: '^userbuffers_\w*(sum|reduce|_ag|_rs)'}
  - {library: Transformer Engine, matches: '^kuserbuffers_(push|pull)(send)?recv', comm: exchange}
  - {library: TensorRT-LLM, matches: '^(oneshot|twoshot)_allreduce|^allreduce_fusion_kernel_(one|two)shot'}
  - {library: vLLM, matches: '^cross_device_reduce|^allreduce_prototype|^allreduce_fusion_kernel'}
  - {library: SGLang, matches: '^(one|two)ShotAllReduce'}
  - {library: symmetric memory, matches: '^(multimem|one_shot|two_shot)_\w*(all_reduce|all_gather|reduce_scatter)'}
  - {library: DeepEP, matches: '(deep_ep|dpsk::ep)::\w+::(cached_)?(notify_)?(dispatch|combine)'}

# By the name that PyTorch gives it, or else by that of its call or kernel.
operations:
  - {name: reduce_scatter, matches: '(?i)reduce_?scatter|userbuffers_\w*_rs'}
  - {name: all_reduce, matches: '(?i)all_?reduce|cross_device_reduce'}
  - {name: all_gather, matches: '(?i)all_?gather|userbuffers_\w*_ag'}
  - {name: all_to_all, matches: '(?i)all_?to_?all|dispatch|combine'}
  - {name: broadcast, matches: '(?i)broadcast|bcast', comm: rooted}
  - {name: barrier, matches: '(?i)barrier'}
  - {name: reduce, matches: '(?i)reduce', comm: rooted}
  - {name: gather, matches: '(?i)gather', comm: rooted}
  - {name: scatter, matches: '(?i)scatter', comm: rooted}
  - {name: send_receive, matches: '(?i)send|recv', comm: exchange}
