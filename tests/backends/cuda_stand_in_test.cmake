berth_use_cuda_stand_in(${name} ${name})
