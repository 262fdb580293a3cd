#include "daemon/jobs/offences.h"

#define FORGIVEN_AFTER_NS (10 * SECOND_NS)
/* Somebody who is debugging a kernel is not held up. */
#define FREE_OFFENCES 2
#define FIRST_HOLD_NS (100 * MILLISECOND_NS)
#define MOST_DOUBLINGS 5

unsigned offences_count(const Offences *offences, uint64_t now)
{
    return (unsigned)divide_up(larger(offences->forgiven_ns, now) - now, FORGIVEN_AFTER_NS);
}

void offences_add(Offences *offences, uint64_t now)
{
    const uint64_t most_remembered = FREE_OFFENCES + 1 + MOST_DOUBLINGS;
    offences->forgiven_ns = smaller(larger(offences->forgiven_ns, now) + FORGIVEN_AFTER_NS,
                                    now + most_remembered * FORGIVEN_AFTER_NS);
    unsigned count = offences_count(offences, now);
    if (count > FREE_OFFENCES) {
        offences->held_until_ns = now + (FIRST_HOLD_NS << (count - FREE_OFFENCES - 1));
    }
}
