/* An LD_PRELOAD library that turns ALSA's null devices into ones that can be unplugged.
 *
 * The device NAME works while the file NAME.plugged exists in the working directory, and blocks while NAME.frozen does.
 * A capture device delivers a buzz of varying pitch, which passes for speech. The name of the device that last did so
 * is the target of the symbolic link last-capture. */
#define _GNU_SOURCE
#include <alsa/asoundlib.h>
#include <dlfcn.h>

static int has_flag_file(const char *device_name, const char *extension) {
    char path[256];
    snprintf(path, sizeof path, "%s.%s", device_name, extension);
    return access(path, F_OK) == 0;
}

int snd_pcm_open(snd_pcm_t **pcm, const char *name, snd_pcm_stream_t stream, int mode) {
    __typeof__(snd_pcm_open) *open_device = dlsym(RTLD_NEXT, "snd_pcm_open");
    return has_flag_file(name, "plugged") ? open_device(pcm, name, stream, mode) : -ENODEV;
}

/* Takes as long as frame_count frames last at 48 kHz, as a null device is always ready. */
static snd_pcm_sframes_t transfer_frames(snd_pcm_t *pcm, snd_pcm_uframes_t frame_count) {
    do {
        usleep(frame_count * 1000 / 48);
    } while (has_flag_file(snd_pcm_name(pcm), "frozen"));
    return has_flag_file(snd_pcm_name(pcm), "plugged") ? (snd_pcm_sframes_t)frame_count : -ENODEV;
}

snd_pcm_sframes_t snd_pcm_writei(snd_pcm_t *pcm, const void *buffer, snd_pcm_uframes_t frame_count) {
    (void)buffer;
    return transfer_frames(pcm, frame_count);
}

/* cpal chooses 32-bit floating-point samples on a null device. */
snd_pcm_sframes_t snd_pcm_readi(snd_pcm_t *pcm, void *buffer, snd_pcm_uframes_t frame_count) {
    static __thread unsigned sample_index;
    size_t sample_count = snd_pcm_frames_to_bytes(pcm, frame_count) / sizeof(float);
    for (size_t index = 0; index < sample_count; index++, sample_index++) {
        unsigned period = 400 + sample_index / 16000 % 5 * 90;
        ((float *)buffer)[index] = (float)(sample_index % period) / period - 0.5f;
    }
    if (symlink(snd_pcm_name(pcm), "next-capture") == 0) {
        rename("next-capture", "last-capture");
    }
    return transfer_frames(pcm, frame_count);
}
