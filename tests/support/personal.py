"""For tests of personal data: stock decryption, set-up, and the examples in the docs."""

import base64
import hashlib
import os
import re
from pathlib import Path

from cryptography.fernet import Fernet

from tests.support.api import checked

PAGE = Path(__file__).parents[2] / "docs" / "personal-data.md"


def stock_decrypt(token, variable="LAKELOGIC_PII_KEY"):
    assert token.startswith("enc:")
    key = base64.urlsafe_b64encode(hashlib.sha256(os.environ[variable].encode()).digest())
    return Fernet(key).decrypt(token.removeprefix("enc:")).decode()


def set_contract(admin, folder, text):
    job = checked(admin.put(f"{folder.url}/contract", content=text), 202)
    admin.wait_idle(folder)
    result = checked(admin.get(f"/api/jobs/{job['id']}"), 200)["result"]
    assert result["applied"], result


def documented_code(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE.read_text(), re.DOTALL)


def documented_masks():
    """The value, format and result of each example of `partial`."""
    table = PAGE.read_text().split("`partial` gives |\n")[1].split("\n\n")[0].splitlines()[1:]
    return [tuple(cell.strip(" `") or None for cell in row.split("|")[1:-1]) for row in table]
