/* The protocol of libcore/queue: two writers, one reading worker with one listener, and the supervisor.
 * A writer or the reader may be killed at any step. The inlines have the names of the code's functions,
 * and a step is one access to shared memory unless a comment says why it may be more. The code's atomics
 * are sequentially consistent, as Spin is. An entry takes one position, and holds that as its data.
 * Variables are zeroed after their last use, which keeps the states few.
 *
 * It must hold that nobody reads an entry that has been overwritten, and that once all is quiet the live
 * writers have finished, the reader is at the head, and the listener has been routed exactly its entries,
 * even if it never reads.
 *
 * Left out: a second reader, a writer's own reading, UNLISTEN, the backlog limit and keep_place().
 */

/* The rules. The variable WITHOUT, when the verifier runs, holds the number of one to take out. */
#define COPY_BEFORE_PUBLISHING          1
#define LOAD_POSITION_BEFORE_PIN        2
#define STORE_PIN_BEFORE_POSITION       3
#define CLAIM_BEFORE_READING            4
#define LOOK_AT_HEAD_BEFORE_SLEEPING    5
#define SLEEP_ONLY_IF_UNSIGNALLED       6
#define SET_INTEREST_BEFORE_HEAD        7
#define LOAD_INTEREST_AFTER_PUBLISHING  8
#define ADVANCE_ONLY_FROM_OLD_HEAD      9
#define TRY_AGAIN_AFTER_WAITING_FLAG   10
#define HURRY_LAGGARDS                 11
#define OFFER_ROOM_AFTER_RAISING_PIN   12
#define REAP_RELEASES_PIN              13
#define REAP_RINGS_WHATEVER_THE_WORD   14
#define JOIN_UNDER_LOCK                15
#define PIN_HISTORY_UNDER_LOCK         16
#define HISTORY_ENDS_AT_WRITTEN_END    17
byte without;
#define rule(name) (without != name)

#define RING    2
#define ENTRIES 3
#define NEVER   7
#define READER  2 /* The writers are processes 0 and 1. */
#define NOBODY  3
#define me      (_pid - 1)

#define NOTIFY   1
#define CATCH_UP 2
#define ROOM     4
#define AWAKE    8

#define min(a, b)     ((a) < (b) -> (a) : (b))
#define bit(at)       (1 << (at))
#define range(a, b)   (bit(b) - bit(a))
#define oldest(set)   ((set) & 1 -> 0 : ((set) & 2 -> 1 : ((set) & 4 -> 2 : NEVER)))
#define holds(s, at)  (!((s) & bit(at)) || ring[at % RING] == at)
#define intact(set)   (holds(set, 0) && holds(set, 1) && holds(set, 2))

/* Shared memory, and the doorbells. */
byte holder = NOBODY, head, written_end, ring[RING] = NEVER;
byte position = NEVER, pin = NEVER, word[3] = AWAKE;
bool reading, interest, someone_waits, waiting[2], doorbell[3];

/* The reader's own memory. Sets of entries are bit masks. */
byte start = NEVER; /* Of the subscription. */
byte routed;        /* Filed for the listener: sent, spilled or in_ring. */
byte in_ring;       /* Still to be sent from the ring. */
byte unscanned;     /* History that is pinned for the Replayer. */

/* What only the checks know. */
byte on_channel; /* The entries on the listener's channel. */
byte left[2];    /* What each writer has yet to append. */
byte killed = NOBODY;
bool reaped;
bool other_channels; /* Whether the writers use any. */

inline unlock() { holder = (holder == me -> NOBODY : holder) } /* The mutex is robust: death does this too. */

inline signal_if(condition, process, reason, forget) {
    if
    :: d_step { (condition) && word[process] == 0 -> word[process] = reason; forget = 0 };
       doorbell[process] = true
    :: d_step { (condition) && word[process] != 0 -> word[process] = word[process] | reason; forget = 0 }
    :: d_step { !(condition) -> forget = 0 }
    fi
}

inline try_sleep() {
    if
    :: d_step { word[me] == AWAKE || !rule(SLEEP_ONLY_IF_UNSIGNALLED) -> word[me] = 0 };
       d_step { doorbell[me] -> doorbell[me] = false }
    :: word[me] != AWAKE
    fi
}

/* ---- Writer ---- */

inline load_tail() {
    tail = (rule(LOAD_POSITION_BEFORE_PIN) -> position : pin);
    tail = min(tail, (rule(LOAD_POSITION_BEFORE_PIN) -> pin : position))
}

inline hurry_laggards() {
    load_tail();
    signal_if(rule(HURRY_LAGGARDS) && after > tail + RING / 2, READER, CATCH_UP, tail)
}

#define may_want(at) (interest && on_channel & bit(at))

inline decide() {
    d_step { /* A compare-and-swap that fails starts again, so it is one step with its load. */
        if
        :: position >= head -> wanted = false
        :: position < head && !wanted && !reading ->
            wanted = position < head - 1 && rule(ADVANCE_ONLY_FROM_OLD_HEAD);
            position = (wanted -> position : head)
        :: else
        fi;
        after = head;
        unlock()
    }
}

/* Leaves `after` at zero if there is no room. */
inline try_append() {
    d_step { left[me] > 0 && holder == NOBODY -> holder = me };
    load_tail();
    if
    :: d_step { head + 1 > tail + RING -> tail = 0; unlock() }
    :: atomic { /* Only the lock's holder looks at written_end. */
            head + 1 <= tail + RING -> tail = 0;
            written_end = head + 1;
            ring[head % RING] = (rule(COPY_BEFORE_PUBLISHING) -> head : NEVER);
            if
            :: on_channel = on_channel | bit(head)
            :: other_channels
            fi;
            wanted = !rule(LOAD_INTEREST_AFTER_PUBLISHING) && may_want(head)
        };
        head++;
        d_step {
            ring[(head - 1) % RING] = head - 1; /* No change, unless the copy comes late. */
            wanted = (rule(LOAD_INTEREST_AFTER_PUBLISHING) -> may_want(head - 1) : wanted)
        };
        decide();
        signal_if(wanted, READER, NOTIFY, wanted);
        hurry_laggards()
    fi
}

inline wait_for_room() {
    after = head;
    hurry_laggards();
    do
    :: d_step { word[me] & ROOM -> word[me] = AWAKE; after = 0 }; break
    :: d_step { !(word[me] & ROOM) -> word[me] = AWAKE; after = 0 }; try_sleep()
    od
}

proctype writer() {
    byte tail, after;
    bool wanted, flagged;
    {
        do
        :: try_append();
            if
            :: d_step { after != 0 -> after = 0; flagged = false; left[me]-- }
            :: d_step { after == 0 && !flagged -> waiting[me] = true };
               d_step { someone_waits = true; flagged = true };
               if
               :: rule(TRY_AGAIN_AFTER_WAITING_FLAG)
               :: else -> flagged = false; wait_for_room()
               fi
            :: d_step { after == 0 && flagged -> flagged = false }; wait_for_room()
            fi
        od
    } unless {
        d_step { killed == me -> unlock(); left[me] = 0; tail = 0; after = 0; wanted = false; flagged = false }
    }
}

/* ---- Reader and Router ---- */

inline offer_room_to(process) {
    d_step { at = waiting[process]; waiting[process] = false };
    signal_if(at, process, ROOM, at)
}

inline offer_room(obeyed) {
    if
    :: d_step { obeyed && someone_waits -> someone_waits = false }; offer_room_to(0); offer_room_to(1)
    :: !(obeyed && someone_waits)
    fi
}

inline route() {
    upto = head;
    if
    :: d_step { position < upto -> at = position; reading = rule(CLAIM_BEFORE_READING); upto = 0 };
        d_step { upto = head; assert(intact(range(at, upto))) };
        d_step { /* An entry may be read as late as this. */
            assert(intact(range(at, upto)));
            at = (start == NEVER -> 0 : range(at, upto) & on_channel);
            assert((routed & at) == 0);
            routed = routed | at;
            in_ring = in_ring | at;
            at = 0;
            pin = (rule(STORE_PIN_BEFORE_POSITION) -> oldest(in_ring) : pin)
        };
        d_step { position = upto; reading = false };
        offer_room(true)
    :: position >= upto
    fi
}

#define history_start ((rule(HISTORY_ENDS_AT_WRITTEN_END) -> written_end : head) - RING)

/* The end of Router::change(): a LISTEN, or a resume from the first position. */
inline subscribe() {
    if
    :: d_step { interest = true; start = upto; upto = 0 }
    :: d_step { /* pin_history(). Under the lock, no writer sees it in part. */
            upto > 0 && history_start <= 0 && (holder == NOBODY || !rule(PIN_HISTORY_UNDER_LOCK)) ->
            interest = true; pin = 0; start = 0; unscanned = range(0, upto); upto = 0
        }
    fi
}

inline maintain() {
    atomic { /* Ring reads come last, which is the worst case. */
        assert(intact(unscanned | in_ring));
        routed = routed | unscanned & on_channel;
        in_ring = in_ring | unscanned & on_channel;
        if
        :: in_ring = 0 /* They are sent, or spilled. */
        :: !told       /* The socket is full, and nobody has said to catch up. */
        fi;
        unscanned = 0; told = false; upto = 0;
        at = pin != oldest(in_ring);
        pin = oldest(in_ring)
    };
    if
    :: d_step { at -> at = 0 }; offer_room(rule(OFFER_ROOM_AFTER_RAISING_PIN))
    :: !at
    fi
}

#define stays_up (position < upto && rule(LOOK_AT_HEAD_BEFORE_SLEEPING))

inline work() {
    if
    :: position != NEVER /* The scenario starts with it listening. */
    :: d_step { position == NEVER && rule(JOIN_UNDER_LOCK) && holder == NOBODY -> position = head }
    :: position == NEVER && !rule(JOIN_UNDER_LOCK) -> upto = head; position = upto
    fi;
    do
    :: d_step { told = (word[me] & CATCH_UP) != 0; word[me] = AWAKE };
        if
        :: d_step { start == NEVER -> interest = rule(SET_INTEREST_BEFORE_HEAD) }; route(); subscribe()
        :: route()
        fi;
        maintain();
        upto = head;
        if
        :: d_step { stays_up -> upto = 0 }
        :: d_step { !stays_up -> upto = 0 }; try_sleep()
        fi
    od
}

proctype reader() {
    byte at, upto;
    bool told;
    { work() } unless {
        d_step {
            killed == READER -> at = 0; upto = 0; told = false;
            start = NEVER; routed = 0; in_ring = 0; unscanned = 0
        }
    };
    if
    :: reaped -> work() /* Its successor, */
    :: reaped           /* which may be long in coming. */
    fi
}

/* ---- Supervisor ---- */

inline wake(process) {
    doorbell[process] = doorbell[process] || word[process] == 0 || rule(REAP_RINGS_WHATEVER_THE_WORD);
    word[process] = word[process] | (process == READER -> NOTIFY | CATCH_UP : ROOM)
}

inline reap() {
    if
    :: d_step { killed == READER -> pin = (rule(REAP_RELEASES_PIN) -> NEVER : pin) };
       d_step { position = NEVER; reading = false };
       d_step { word[READER] = AWAKE; interest = false }
    :: d_step { killed != READER -> waiting[killed] = false; word[killed] = AWAKE; doorbell[killed] = false }
    fi;
    d_step { wake(0); wake(1); wake(READER); reaped = true } /* Nobody kills the supervisor half way. */
}

proctype supervisor(byte victim) {
    if
    :: d_step { victim == READER || left[victim] > 0 -> killed = victim }; reap()
    :: timeout
    fi;
    timeout -> d_step {
        assert(left[0] == 0 && left[1] == 0);
        assert(position == NEVER || position == head);
        assert(start == NEVER || routed == (on_channel & range(start, head)))
    }
}

/* Everything at once has too many states, so each scenario leaves something fixed. */
init {
    atomic {
        c_code { now.without = atoi(getenv("WITHOUT")); };
        run writer(); run writer(); run reader();
        if
        :: /* One writer, which may be killed; a LISTEN or a resume at any time. */
           left[0] = ENTRIES; other_channels = true; run supervisor(0)
        :: /* One writer, and the reader may be killed. */
           left[0] = ENTRIES; run supervisor(READER)
        :: /* Two writers, of which one may be killed, contend for room. */
           left[0] = ENTRIES - 1; left[1] = 1; position = 0; start = 0; interest = true; run supervisor(1)
        :: /* Two writers, of which one may be killed, race a LISTEN or a resume. */
           left[0] = 1; left[1] = 1; other_channels = true; run supervisor(1)
        fi
    }
}
