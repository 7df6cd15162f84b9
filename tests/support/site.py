"""The web application in this process, and clients of it."""

import io
import re
from html.parser import HTMLParser

from lakedock.access import create_user, issue_token
from lakedock.registry.db import transaction
from registry_schema import File
from tests.support.api import Folder, random_code
from webapp import create_app

PASSWORD = "several plain words"


class Site:
    def __init__(self):
        self.app = create_app()
        self.admin = self.person("admin")

    def person(self, role, **fields):
        with transaction() as session:
            email = f"{random_code(role)}@example.com"
            user = create_user(session, email=email, password=PASSWORD, role=role, **fields)
            return Person(self.app, user, issue_token(session, user, "test"))

    def folder(self, vendor=None, project="main", code="data", name="Folder"):
        """A new folder, by default under a new vendor. All three levels get the display name."""
        vendor, api = vendor or random_code(), self.admin.api
        api.post("/api/vendors", json={"code": vendor, "name": name})
        api.post("/api/projects", json={"vendor": vendor, "code": project, "name": name})
        body = {"vendor": vendor, "project": project, "code": code, "name": name}
        assert api.post("/api/folders", json=body).status_code == 201
        return Folder(vendor, project, code)

    def grant(self, person, vendor, project=None, folder=None):
        body = {"user": person.id, "vendor": vendor, "project": project, "folder": folder}
        response = self.admin.api.post("/api/grants", json=body)
        assert response.status_code == 201, response.text
        return response.json

    def upload(self, folder, name="file.csv", content=b"a,b\n1,2\n", **state):
        """An accepted file, with these of its registry columns set as the pipeline would."""
        response = self.admin.api.post(f"{folder.url}/files", data=upload_of(name, content))
        assert response.status_code == 202, response.text
        with transaction() as session:
            file = session.get_one(File, response.json["id"])
            for column, value in state.items():
                setattr(file, column, value)
        return response.json

    def audit(self, **filters):
        return self.admin.api.get("/api/audit", query_string=filters).json["items"]


class Person:
    def __init__(self, app, user, token):
        self.app, self.id, self.email, self.token = app, str(user.id), user.email, token
        self.api = token_client(app, token)

    def browser(self):
        browser = Browser(self.app)
        assert browser.sign_in(self.email, PASSWORD).status_code == 303
        return browser


class Browser:
    """Keeps cookies, and sends forms with their CSRF token."""

    def __init__(self, app):
        self.client = app.test_client()
        self.get = self.client.get

    def csrf(self):
        return re.search(r'name="csrf_token" value="(.+?)"', self.get("/sign-in").text)[1]

    def submit(self, url, form=None, /, **fields):
        return self.client.post(url, data={"csrf_token": self.csrf(), "form": form, **fields})

    def sign_in(self, email, password, url="/sign-in"):
        return self.submit(url, "SignInForm", email=email, password=password)


def token_client(app, token):
    client = app.test_client()
    client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {token}"
    return client


def upload_of(name, content):
    return {"file": (io.BytesIO(content), name)}


def page_url(folder, tab=""):
    return f"/folders/{folder.path}/{tab}".rstrip("/")


def refusal(response):
    return response.status_code, response.json["error"]["code"]


class Html(HTMLParser):
    """A page as a browser would take it: its elements, and the text between them."""

    def __init__(self, response):
        super().__init__()
        self.elements, self._text = [], []
        self.feed(response.text)
        self.text = " ".join("".join(self._text).split())

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self._text.append(data)

    def all(self, tag):
        return [attributes for name, attributes in self.elements if name == tag]

    def value_of(self, field):
        return next(each["value"] for each in self.all("input") if each.get("id") == field)


def code_names_in(text):
    """The names of settings and types that a vendor must not be shown."""
    settings = "null_values|date_order|first_year|header_row|iso_only|alias|reading setting "
    return re.findall(
        f"(?i){settings}|dmy|mdy|bigint|varchar|double|boolean|timestamp|string", text
    )
