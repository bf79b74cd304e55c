/* Start-up time alone. */
#include "guest.h"

int main(void) {
    print("Hello, world\n");
    return 0;
}
