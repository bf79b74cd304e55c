/* The task that fetches pictures from the payload. */
#ifndef CAMERA_H
#define CAMERA_H

#include <stdbool.h>

/* Returns false if the task cannot run. */
bool camera_initialise(void);
/* Call it TASK_HZ times a second. */
void camera_step(void);

#endif
