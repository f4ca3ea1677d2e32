/* Tells prefill from decode. */
#ifndef KSHIM_SHIM_PROGRAM_KINDS_H
#define KSHIM_SHIM_PROGRAM_KINDS_H

#include "shim/program/pass.h"

/* While a pass runs: from its size, and the step that came before it. */
enum trace_step_kind kind_foresee(uint64_t size, const struct trace_step *previous);

/* When it has ended: from the rows of its output layer, or `foreseen` if those prove nothing. */
enum trace_step_kind kind_settle(const struct pass *pass, enum trace_step_kind foreseen);

#endif
