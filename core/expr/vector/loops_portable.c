#define TABLE expr_portable
#define TARGET
#include "loops.h"
