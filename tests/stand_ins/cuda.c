/* A CUDA driver that is too old for any build of torch. */
int cuInit(unsigned flags) { return 0; }
int cuDriverGetVersion(int *version) { *version = 11020; return 0; }
