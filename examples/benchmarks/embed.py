"""Write MiniLM vectors for the texts of a file, or for the vocabulary of a .npz file of counts."""

import numpy as np
from common import parser
from datafiles import read_counts, read_texts

ENCODER, ENCODER_TOKENS = "sentence-transformers/all-MiniLM-L6-v2", 128


def main():
    arguments = parser(__doc__)
    arguments.add_argument("file")
    arguments.add_argument("output", help="the .npy file to write")
    given = arguments.parse_args()
    texts = read_counts(given.file).vocabulary if given.file.endswith(".npz") else read_texts(given.file)[0]

    from sentence_transformers import SentenceTransformer

    encoder = SentenceTransformer(ENCODER)
    encoder.max_seq_length = ENCODER_TOKENS
    np.save(given.output, encoder.encode(list(texts), show_progress_bar=True))


if __name__ == "__main__":
    main()
