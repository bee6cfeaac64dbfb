from .page import html as html
from .spreadsheet import csv as csv
from .submission import hepdata as hepdata
from .tex import latex as latex
