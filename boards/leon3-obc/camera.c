/* Speaks version 1 of the payload's protocol. Every request names its blocks and every block names
 * itself, so a message that is lost or repeated costs time but cannot misplace a pixel. */
#include "camera.h"

#include "ace.h"
#include "console.h"
#include "crc32.h"

enum { TERMINAL = 1, CONTROL_SUBADDRESS = 1, VERSION = 1, CAMERAS = 3, MAX_SIDE = 4096 };
enum { ENTRY_WORDS = 4, DIRECTORY_WORDS = 1 + ENTRY_WORDS * CAMERAS };
enum { NAME_WORDS = 2, BLOCK_WORDS = 30, BLOCK_BYTES = 2 * BLOCK_WORDS };
enum { MAX_BLOCKS = (3 * MAX_SIDE * MAX_SIDE + BLOCK_BYTES - 1) / BLOCK_BYTES };
/* With the request before them, these fill 98% of the task's period. */
enum { READS_PER_FRAME = 14 };
/* How often a picture is fetched before a wrong checksum makes the task give up. */
enum { MAX_PASSES = 3 };

/* The operator sets this to a camera, from 1, or to 0 for none. It is among the initialised data so
 * that start-up does not clear a value written before it. */
volatile uint32_t selector __attribute__((section(".data")));

/* The camera whose picture is whole in `picture`, and the one that was given up; 0 for none. */
volatile uint32_t delivered, abandoned;
volatile uint32_t picture_width, picture_height, blocks_received;
/* Rows from the top, three bytes a pixel. */
uint16_t picture[MAX_BLOCKS * BLOCK_WORDS] __attribute__((section(".bss.picture"), aligned(4)));

static const char *const NAMES[CAMERAS] = {"Earth", "Moon", "Mars"};

static struct {
    enum { IDLE, DIRECTORY, BLOCKS } phase;
    uint32_t camera, passes;
    uint32_t bytes, blocks, checksum;
    /* How many blocks have come, and the checksum of those that are stored. */
    uint32_t received, crc;
    /* The last frame: where it is, and how many of its reads are still of interest. */
    enum ace_area area;
    unsigned reads;
} fetch;

bool camera_initialise(void)
{
    crc32_initialise();
    if (!ace_initialise()) {
        say("no 1553 controller answers");
        return false;
    }
    say("1553 controller ready; selector is at 0x%x, picture at 0x%x", (unsigned)&selector,
        (unsigned)picture);
    return true;
}

static const char *camera_name(void)
{
    return NAMES[fetch.camera - 1];
}

static uint32_t join(const volatile uint16_t *words)
{
    return (uint32_t)words[0] << 16 | words[1];
}

static uint32_t wanted_block(void)
{
    return fetch.camera << 24 | fetch.received;
}

static void select_camera(uint32_t camera)
{
    fetch.camera = camera;
    fetch.passes = fetch.reads = 0;
    fetch.phase = camera >= 1 && camera <= CAMERAS ? DIRECTORY : IDLE;
    delivered = abandoned = blocks_received = 0;
    if (camera > CAMERAS) {
        say("there is no camera %u", (unsigned)camera);
        abandoned = camera;
    }
}

/* Frames take turns in the two areas. */
static void request_blocks(void)
{
    uint32_t left = fetch.blocks - fetch.received;
    fetch.reads = left < READS_PER_FRAME ? left : READS_PER_FRAME;
    if (fetch.reads == 0)
        return;
    const uint16_t request[] = {wanted_block() >> 16, wanted_block(), fetch.reads};
    fetch.area = !fetch.area;
    ace_set_write(fetch.area, 0, TERMINAL, CONTROL_SUBADDRESS, request, 3);
    for (unsigned read = 1; read <= fetch.reads; read++)
        ace_set_read(fetch.area, read, TERMINAL, CONTROL_SUBADDRESS + fetch.camera, NAME_WORDS + BLOCK_WORDS);
    ace_start_frame(fetch.area, 1 + fetch.reads);
}

static bool take_directory(const volatile uint16_t *directory)
{
    if (!directory || directory[0] != VERSION)
        return false;
    const volatile uint16_t *entry = &directory[1 + ENTRY_WORDS * (fetch.camera - 1)];
    uint32_t width = entry[0], height = entry[1];
    if (width < 1 || width > MAX_SIDE || height < 1 || height > MAX_SIDE)
        return false;
    fetch.bytes = 3 * width * height;
    fetch.blocks = (fetch.bytes + BLOCK_BYTES - 1) / BLOCK_BYTES;
    fetch.checksum = join(&entry[2]);
    fetch.received = fetch.crc = blocks_received = 0;
    picture_width = width;
    picture_height = height;
    return true;
}

static void step_directory(void)
{
    if (fetch.reads > 0 && take_directory(ace_data(fetch.area, 0))) {
        fetch.phase = BLOCKS;
        request_blocks();
        say("%s: fetching %u x %u pixels", camera_name(), (unsigned)picture_width, (unsigned)picture_height);
        return;
    }
    fetch.reads = 1;
    ace_set_read(fetch.area, 0, TERMINAL, CONTROL_SUBADDRESS, DIRECTORY_WORDS);
    ace_start_frame(fetch.area, 1);
}

static void finish_picture(void)
{
    fetch.phase = IDLE;
    if (fetch.crc == fetch.checksum) {
        say("%s: complete, CRC-32 %x", camera_name(), (unsigned)fetch.crc);
        delivered = fetch.camera;
    } else if (++fetch.passes < MAX_PASSES) {
        /* The directory may be to blame, so it is read again too. */
        say("%s: wrong checksum, fetching it again", camera_name());
        fetch.phase = DIRECTORY;
    } else {
        say("%s: wrong checksum %u times, giving up", camera_name(), MAX_PASSES);
        abandoned = fetch.camera;
    }
}

static void store_blocks(uint32_t first, const volatile uint16_t *const *blocks, unsigned count)
{
    uint16_t *start = &picture[first * BLOCK_WORDS], *to = start;
    for (unsigned block = 0; block < count; block++)
        for (unsigned word = 0; word < BLOCK_WORDS; word++)
            *to++ = blocks[block][word];
    uint32_t left = fetch.bytes - first * BLOCK_BYTES, stored = count * BLOCK_BYTES;
    fetch.crc = crc32_update(fetch.crc, start, left < stored ? left : stored);
}

static void step_blocks(void)
{
    const volatile uint16_t *blocks[READS_PER_FRAME];
    const uint32_t first = fetch.received;
    for (unsigned read = 1; read <= fetch.reads; read++) {
        const volatile uint16_t *data = ace_data(fetch.area, read);
        if (data && join(data) == wanted_block())
            blocks[fetch.received++ - first] = &data[NAME_WORDS];
    }
    /* The next frame has no time to spare, so it starts before this one's pixels are stored. */
    request_blocks();
    store_blocks(first, blocks, fetch.received - first);
    blocks_received = fetch.received;
    if (fetch.received == fetch.blocks)
        finish_picture();
}

void camera_step(void)
{
    /* Retries, or a real bus's latency, can make a frame outlast the period. */
    if (ace_is_busy())
        return;
    uint32_t camera = selector;
    if (camera != fetch.camera)
        select_camera(camera);
    if (fetch.phase == DIRECTORY)
        step_directory();
    else if (fetch.phase == BLOCKS)
        step_blocks();
}
