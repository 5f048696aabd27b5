// A driver that lacks functions which we need.
int cuInit(unsigned flags) { return 0; }
