/* A stand-in for NVIDIA's management library, with one made-up GPU. STAND_IN_* variables set its answers. */
#include <stdio.h>
#include <stdlib.h>

static const char *answer(const char *name, const char *usual) { return getenv(name) ? getenv(name) : usual; }

int nvmlInit_v2(void) { return atoi(answer("STAND_IN_STATUS", "0")); }
int nvmlSystemGetDriverVersion(char *text, unsigned size) { return snprintf(text, size, "%s", answer("STAND_IN_DRIVER", "580.65.06")) < 0; }
int nvmlSystemGetCudaDriverVersion_v2(int *version) { *version = atoi(answer("STAND_IN_CUDA", "13000")); return 0; }
int nvmlDeviceGetCount_v2(unsigned *count) { *count = 1; return 0; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **handle) { *handle = (void *)0x7f0000000001; return index != 0; }
int nvmlDeviceGetName(void *handle, char *text, unsigned size) { return handle != (void *)0x7f0000000001 || snprintf(text, size, "Stand-in GPU") < 0; }
int nvmlDeviceGetCudaComputeCapability(void *handle, int *major, int *minor) { return sscanf(answer("STAND_IN_CAPABILITY", "9.0"), "%d.%d", major, minor) != 2; }
int nvmlDeviceGetMemoryInfo(void *handle, unsigned long long *memory) { memory[0] = 80ULL << 30; return 0; }
int nvmlDeviceGetMigMode(void *handle, unsigned *current, unsigned *pending) { return 3; /* not supported */ }
