#include "unwinding.c"
