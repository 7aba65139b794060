// Assertions that stay on in every build, and show the library's message.

#ifndef CHECK_H
#define CHECK_H

#include <dynpipe.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition)                                                                   \
    do {                                                                                   \
        if (!(condition)) {                                                                \
            fprintf(stderr, "%s:%d: failed: %s\nlast message: %s\n", __FILE__, __LINE__,   \
                    #condition, dynpipe_message());                                        \
            exit(EXIT_FAILURE);                                                            \
        }                                                                                  \
    } while (0)

#define CHECK_OK(call) CHECK((call) == DYNPIPE_OK)

#define CHECK_ERROR(call, status, words) \
    CHECK((call) == (status) && strstr(dynpipe_message(), words) != NULL)

#endif
