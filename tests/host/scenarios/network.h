/* How many steps the network scenario takes with "long" or "resting". With the latter it makes the
 * file "resting" on the way, and waits there for the file "go". */
#ifndef KSHIM_TESTS_HOST_SCENARIOS_NETWORK_H
#define KSHIM_TESTS_HOST_SCENARIOS_NETWORK_H

#define STEPS_BEFORE_REST 100
#define LONG_STEPS 120

#endif
