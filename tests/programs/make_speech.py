"""Speaks short sentences with a Piper voice, into 16 kHz clips and their references.txt."""

import argparse
import wave
from pathlib import Path

import numpy as np
from piper import PiperVoice, SynthesisConfig

RATE = 16000
SENTENCES = """\
The train leaves early in the morning.
Please close the window before you go.
She bought fresh bread at the market.
We walked along the river after dinner.
The children are playing in the garden.
He forgot his keys on the kitchen table.
It will rain for most of the afternoon.
My brother works in a small hospital.
The library is closed during the summer.
Can you tell me the way to the station?
They painted the old house last year.
A cold wind came down from the mountains.
I would like another cup of coffee.
The teacher wrote a question on the board.
Our neighbors have a very friendly dog.
The meeting was longer than we expected.
Turn left at the end of the street.
She plays the piano every evening.
The soup needs a little more salt.
Nobody answered when I called the office.
The farmer keeps horses behind the barn.
We should leave before it gets dark.
His new book is about the history of music.
The ship returned safely to the island.
I don't remember where we parked the car.
There is a letter for you on the desk.
The doctor told him to rest for a week.
Birds were singing outside my window.
This road goes straight through the forest.
Her mother makes wonderful apple pie.
The price of food is rising again.
Everyone laughed at the end of the story.
He carried the heavy box up the stairs.
What time does the museum open tomorrow?
The baby slept through the whole night.
You can see the ocean from this room.
They won the game in the last minute.
I need to buy a pair of winter boots.
The moon was bright above the city.
Thank you for helping me with my work.
""".splitlines()


def speak(voice, sentence):
    """With no noise, so that every run gives the same clips."""
    chunks = voice.synthesize(sentence, SynthesisConfig(noise_scale=0, noise_w_scale=0))
    samples = np.concatenate([chunk.audio_float_array for chunk in chunks])
    count = len(samples) * RATE // voice.config.sample_rate
    resampled = np.fft.irfft(np.fft.rfft(samples)[: count // 2 + 1], count)
    return (resampled / np.abs(resampled).max() * 24000).astype("<i2")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("voice", help="an .onnx file, such as en_US-ljspeech-medium.onnx")
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    voice = PiperVoice.load(arguments.voice)
    arguments.folder.mkdir(parents=True, exist_ok=True)
    with (arguments.folder / "references.txt").open("w") as references:
        for number, sentence in enumerate(SENTENCES):
            print(f"clip{number:02}", sentence, file=references)
            with wave.open(str(arguments.folder / f"clip{number:02}.wav"), "wb") as clip:
                clip.setparams((1, 2, RATE, 0, "NONE", ""))
                clip.writeframes(speak(voice, sentence).tobytes())


if __name__ == "__main__":
    main()
