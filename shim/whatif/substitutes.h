/* The what-ifs that work out another result for a kernel or call. */
#ifndef KSHIM_SHIM_WHATIF_SUBSTITUTES_H
#define KSHIM_SHIM_WHATIF_SUBSTITUTES_H

#include "shim/whatif/draft.h"

const char *substitute_reference(struct draft *draft);
const char *substitute_twin(struct draft *draft);
const char *substitute_nothing(struct draft *draft);

#endif
