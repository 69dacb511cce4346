"""The photos that visitors have dropped. They are in memory only, and for a stated time."""

import secrets
import time
from collections.abc import Callable
from functools import lru_cache, partial
from threading import Lock, Timer

from latentia.api.photo import PhotoEdit
from latentia.api.pictures import Photo, read_upload, upload_digest
from latentia.api.pipeline import Pipeline
from latentia.editor.web import Refusal

KEPT_SECONDS = 30 * 60.0
MOST_PHOTOS = 48
GONE, NO_FACE = 410, 422


class Opened:
    """A photo in one framing and with one refinement, and all that the model has learnt of it.

    Entering it waits for other requests on it, and gives its `PhotoEdit`.

    Attributes:
        strengths: Those that each face of the `PhotoEdit` was last moved by.
    """

    def __init__(
        self, pipe: Pipeline, photo: Photo, name: str, aligned: bool | None, refine: int, tune: int
    ) -> None:
        self._pipe = (
            Pipeline(pipe.model, refine=refine or None, tune=tune, progress=False)
            if refine or tune
            else pipe
        )
        self._files = pipe.files
        self._photo, self._name, self._aligned = photo, name, aligned
        self._edit: PhotoEdit | None = None
        self._lock = Lock()
        self.strengths: dict[int, dict[str, float]] = {}

    def __enter__(self) -> PhotoEdit:
        with self._lock:
            self._edit = edit = self._edit or self._open()
        self._lock.acquire()
        return edit

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def _open(self) -> PhotoEdit:
        edit = self._pipe.open(self._photo, aligned=self._aligned)
        edit.files = self._files
        if edit.aligns and not edit.frames:
            mend = "Try another photo, or take it as already cropped."
            raise Refusal(f"No face was found in {self._name}. {mend}", NO_FACE)
        if not (edit.aligns or edit.model.directions or self._pipe.model.can_sample):
            edit.reconstruct()  # It has no slider, so this is all that it can show.
        # Done now, this does not slow the first move of a slider.
        edit.encode(edit.chosen, self._pipe.codec)
        return edit


class Upload:
    """A photo as it was read. `opened` takes `aligned` and the steps of refining and tuning."""

    def __init__(self, pipe: Pipeline, name: str, content: bytes) -> None:
        photo, self.digest = read_upload(name, content), upload_digest(content)
        self.name, self.used = name, time.monotonic()
        self.opened: Callable[[bool | None, int, int], Opened] = lru_cache(4)(
            partial(Opened, pipe, photo, name)
        )


class Photos:
    """Uploads under unguessable keys. The one that was used longest ago makes room."""

    def __init__(self) -> None:
        self._uploads: dict[str, Upload] = {}
        self._lock = Lock()

    def add(self, upload: Upload) -> str:
        key = secrets.token_urlsafe()
        with self._lock:
            if len(self._uploads) >= MOST_PHOTOS:
                del self._uploads[min(self._uploads, key=lambda x: self._uploads[x].used)]
            self._uploads[key], upload.used = upload, time.monotonic()
        self._expire(key)
        return key

    def keep(self, key: str) -> Upload | None:
        """The upload, if it is still there. Its time starts again."""
        if upload := self._uploads.get(key):
            upload.used = time.monotonic()
        return upload

    def __getitem__(self, key: str) -> Upload:
        if upload := self.keep(key):
            return upload
        raise Refusal("The photo is gone. Drop it again.", GONE)

    def forget(self, key: str) -> None:
        with self._lock:
            self._uploads.pop(key, None)

    def _expire(self, key: str) -> None:
        """Forget the upload if its time is up, and otherwise look again when it would be."""
        upload = self._uploads.get(key)
        if upload and (left := upload.used + KEPT_SECONDS - time.monotonic()) > 0:
            timer = Timer(left, self._expire, [key])
            timer.daemon = True
            timer.start()
        else:
            self.forget(key)
