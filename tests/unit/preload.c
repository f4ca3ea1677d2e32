/* The tests of `kshim run` need only a library that loads. */
const int kshim_test_preload = 1;
