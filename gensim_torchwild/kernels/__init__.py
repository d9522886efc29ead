"""The kernels, which update the weight tables in place and without locks (Hogwild; Niu et al. 2011). Private."""
