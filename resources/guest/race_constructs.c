/* What the analysis of constructs leaves in the program's code. */
#include "integer_registers.h"
#include "race_log.h"

enum { MOST_EXITS = 64 };

struct { word count; const void *places[MOST_EXITS]; } __inspector_exits;

/* Something that depends on the thread goes where the analysis could not follow it. */
PROBE void __inspector_unfollowed(void) {
  word known = 0;
  while (known < __inspector_exits.count && __inspector_exits.places[known] != CALLER) known++;
  if (known == __inspector_exits.count && known < MOST_EXITS) __inspector_exits.places[__inspector_exits.count++] = CALLER;
  record(NULL, IDENTIFY, 0);
}

END_OF_INTEGER_REGISTERS
