"""The browser, for the tests of pages."""

from support.browser import browser as browser
from support.browser import visit as visit
