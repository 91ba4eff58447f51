"""Secrets that are known by what stands before them.

In a form, ``§`` stands for the value and ``⏎`` for the end of a line.
"""

import base64
import random
import string
import uuid

import pytest

from memsync.notes.secrets import find_secrets, redact

LETTERS_AND_DIGITS = string.ascii_letters + string.digits


def drawn(alphabet, length, seed):
    return "".join(random.Random(seed).choices(alphabet, k=length))


def word(seed):
    return "".join(drawn("bdkmpz", 1, seed + n) + drawn("aou", 1, seed - n) for n in range(1, 5))


def passwords(seed):
    """The ways in which people and programs make them."""
    return [
        word(seed) + "2",
        word(seed).title() + "2024!",
        f"{word(seed).title()}#{word(seed + 9)}7",
        f"{word(seed)}-{word(seed + 9).title()}-42",
        f"P@{word(seed)}0rd",
        drawn(LETTERS_AND_DIGITS, 14, seed) + "4",
    ]


def tokens(seed):
    return [
        drawn(LETTERS_AND_DIGITS, 24, seed),
        drawn("0123456789abcdef", 32, seed),
        drawn(string.ascii_lowercase + string.digits, 30, seed),
        base64.b64encode(random.Random(seed).randbytes(25)).decode(),
        str(uuid.UUID(int=random.Random(seed).getrandbits(128))),
    ]


def forms(text):
    return [line.strip().replace("⏎", "\n") for line in text.strip().splitlines()]


# Here even a plain word is a password.
SURE_PASSWORDS = forms("""
    DB_PASSWORD=§
    export PGPASSWORD='§'
    export X_SECRET=§
    SMTP_PASS=§
    ENV DB_PASSWORD §
    MYSQL_PWD=§ mysql -h db
    DB_PASSWORD_PROD=§
    docker run -e POSTGRES_PASSWORD=§ -p 5432:5432 postgres
    $env:DB_PASSWORD = "§"
    spring.datasource.password=§
    db:⏎  password: §⏎  port: 5432
    password = "§"
    [client]⏎password = §
    password: str = "§"
    adminPassword: '§',
    'password' => '§',
    {"user": "shop", "password": "§"}
    {\\"password\\":\\"§\\"}
    "client_secret": "§"
    <password>§</password>
    <add key="ClearTextPassword" value="§" />
    - name: DB_PASSWORD⏎  value: §
    Server=db;User Id=sa;Password=§;Encrypt=true
    Driver={ODBC};Uid=sa;Pwd=§;
    host=db user=shop password=§ dbname=shop
    jdbc:postgresql://db/shop?user=shop&password=§&ssl=true
    https://shop.test/login?password=§
    mysql -u root -p§ shop
    mysqldump -h db \\⏎  -p'§' shop
    `sshpass -p § ssh deploy@web`
    redis-cli -h cache -a § ping
    docker login -u me -p § registry.test
    tool --password § --verbose
    tool --db-password=§
    curl -u admin:§ https://shop.test
    curl -s https://shop.test --user "admin:§"
    mongosh -u shop -p § db
    sqlcmd -S db -U sa -P §
    ldapsearch -x -D cn=admin -w §
    unzip -P § backup.zip
    7z x -p§ backup.7z
    htpasswd -bc .htpasswd anna §
    smbclient //nas/share -U anna%§
    sqlplus scott/§
    lftp -u anna,§ ftp.test
    net use Z: //nas/share /user:anna §
    gh secret set DB_PASSWORD --body "§"
    openssl pkcs12 -passin pass:§ -in a.p12
    keytool -list -storepass §
    ssh-keygen -t ed25519 -N '§'
    echo § | sudo -S reboot
    echo "§" | docker login --password-stdin
    echo 'root:§' | chpasswd
    requirepass §
    ConvertTo-SecureString "§" -AsPlainText -Force
    machine git.test login anna password §
    machine git.test⏎  login anna⏎  password §
    db.test:5432:shop:anna:§
    shop:§@tcp(db:3306)/shop
    requests.get(url, auth=("anna", "§"))
    CREATE USER shop IDENTIFIED BY '§';
    ALTER ROLE shop WITH PASSWORD '§';
    - **Password:** §
    - **Password**: `§`
    the admin password is §
    The Wi-Fi password is "§" on both floors.
    The passphrase is §. Ask Anna if it changes.
    password for staging: §
    The password for the staging database is `§`.
    log in as admin with password `§`
""")
PASSWORDS = forms("""
    the admin password is § and expires in May
    The root password was changed to § on Monday.
    Set the password to §.
    log in as admin with password §
    user admin, password §, port 22
    user: anna, pass: §
    pw: § (rotate it)
    Password (staging): § since May
    Password - §
    Password:⏎```⏎§⏎```
    use § as the password
    Login: admin / §
    Test account: `anna@shop.test` / `§`
    credentials: admin:§
    Default creds are admin/§
    Admin UI: https://admin.test (admin / §)
    The admin password is currently §
    My password's §
    Anna gave me the password, it is §
    Le mot de passe de la base est « § »
    Hasło do bazy to §
    user/password: admin / §
    define('DB_PASSWORD', '§');
    | Password | § |
    | User | Password | Role |⏎|---|---|---|⏎| anna | `§` | admin |
    Passwort: §
    Das Passwort für Staging ist §.
    Le mot de passe est §
    Mot de passe : §
    La contraseña es §
    senha: §
    Heslo je §
    hasło: §
    wachtwoord: §
    Пароль от базы: §
    数据库密码是§，不要外传
    密码：§
    パスワードは§です
    비밀번호: §
""")
TOKENS = forms("""
    API_TOKEN=§
    HEROKU_API_KEY=§
    MAILGUN_KEY=§
    SECRET_KEY_BASE=§
    apiKey: "§"
    token: §
    //registry.test/:_authToken=§
    https://shop.test/hook?token=§&x=1
    https://maps.test/api?key=§
    https://a.blob.test/c?sv=2024&sig=§
    tool --token § run
    aws configure set aws_session_token §
    Authorization: Bearer §
    curl -H "Authorization: token §" https://api.test
    {"Authorization": "Bearer §"}
    Authorization: §
    X-Api-Key: §
    CIRCLECI_PROJECT_TOKEN=§
    -Dsonar.login=§
    PRIVATE-TOKEN: §
    Cookie: theme=dark; sessionid=§
    The API key is § for now.
    The deploy token for staging is `§`.
    Datadog key: §
    | Service | API key |⏎|:--|--|⏎| maps | § |
""")
ANNOUNCED = forms("""
    Password for the staging DB:⏎⏎```⏎§⏎```
    ## Password⏎⏎§
    **Root password**⏎⏎> `§`
    Staging passwords:⏎- admin: §⏎- qa: ask Anna
    ## Credentials⏎⏎For the demo.⏎⏎- host: staging01⏎- admin: `§`
    Test accounts:⏎1. anna@shop.test / § (expires in May)
    The password is⏎§
    Passwords: staging §, prod unknown
    Passwords: staging unknown, prod §
    The password for the staging database, which Bob gave me on Monday, is §.
    The user said the password to use for the VPN is §
    Grafana is at localhost:3000 (admin/§).
    The queue is at https://mq.test (anna/§).
    Wifi key: §
    u/p: admin/§
""")
STAND_INS = forms("""
    <password>
    <your password here>
    ${DB_PASSWORD}
    $DB_PASSWORD
    $(cat /run/secrets/db)
    {{ vault_db_password }}
    ${{secrets.TOKEN}}
    %PASSWORD%
    {password}
    [redacted]
    ********
    xxxxxxxx
    ...
    …
    YOUR_PASSWORD
    your-password-here
    changeme
    password
    postgres
    DB_PASSWORD
    /run/secrets/db_password
    op://vault/db/password
""")
HARMLESS = forms("""
    the password is in 1Password
    Password: 1Password (Engineering vault)
    Password: see the team vault
    password: stored in AWS Secrets Manager as prod/db/password
    The token is required.
    The password is required.
    The password is incorrect.
    The password is case-sensitive.
    The password is bcrypt-hashed, and the token is base64-encoded.
    The password is SHA-256 hashed; the secret is 32-byte.
    The token is valid for 24h, and the token is HS256.
    The password was rotated on 2026-03-04.
    Copy the password to server01, and change the password on server02.
    token: OAuth2Token
    The token is base64url-encoded.
    Token: UUIDv4
    ## Credentials⏎⏎- user: deploy01⏎- staging: `shop-staging-2`⏎- ticket: OPS-1234
    ## Password⏎⏎```⏎vault kv get secret/db2⏎```
    ## Passwords⏎⏎## Hosts⏎⏎- web: staging01
    Passwords:⏎- minimum: 12⏎⏎Then come the hosts.⏎- web: staging01
    The password for the database is in Vault and the host is staging01.
    The images are at localhost:5000 (linux/amd64).
    Without a password:⏎https://0123456789abcdef@pypi.test/simple
    pin: 2024.1, LED_PIN=1024
    Password: 8-128 characters
    password: str
    password: Optional[str] = None
    password: SecretStr
    password: z.string().min(8),
    token: Option<String>
    token = get_token()
    token=access_token
    password = os.environ["DB_PASSWORD"]
    password: process.env.DB_PASSWORD
    connect(user=user, password=db_pass)
    password: !secret db_password
    password: null
    "password": "Enter your password"
    "password": "Passwort"
    <input type="password" name="password" autocomplete="current-password">
    fields = ["password", "email"]
    password:⏎  type: string
    PASSWORD_FILE=/run/secrets/db
    PASSWORD_MIN_LENGTH=12
    password_hash: $2b$12$abcdefghijk1lmnopq2rstuv
    DB_PASSWORD=⏎DB_HOST=db1.internal
    POSTGRES_USER=shop POSTGRES_PASSWORD=shop
    credentials: postgres:postgres
    curl -u admin:admin localhost:3000
    PWD=/home/anna/shop2
    max_tokens=4096 and token_type: bearer and tokenizer: cl100k_base
    id-token: write
    secrets: inherit
    existingSecret: postgres-auth
    secret: db-credentials
    The design token is `gray-500`.
    | Token | Value |⏎|---|---|⏎| `--gray-500` | #6b7280 |
    | Password | Description |
    | `DB_PASSWORD` | Required |
    All tests pass: 120/120. Second pass: v2-schema.
    --- PASS: TestLogin2 (0.01s)
    cache key: 3f2a9c1be47d05a83f2a9c1be47d05a8
    key: user_profile_settings_v2
    Use --password to set it, or the --token option.
    docker login -u me --password-stdin
    docker run -p 3306:3306 mysql -p3306:3306
    mysql -u root -p shop
    mysql -h db -P3306
    mkdir -p build2 && ssh -p 2222 web1
    Send a Bearer token in the Authorization header.
    Authorization: Bearer <token>
    It uses Basic authentication.
    Rows are identified by uuid4.
    The password check is in auth/login.py:42.
    Password reset: src/pages/Reset2.tsx
    login: https://shop.test:8443/login
    account: acme/web2
    Account: 123456789012 / eu-west-1
    `--password=` silently overrides stored values `--user=` too
    Roles: admin / editor / viewer
    could not read Password for 'https://anna@git.test': terminal prompts disabled
    could not read Password for 'https://git.test:8443': No such device or address
    remote: Invalid username or password. Authentication failed for 'https://git.test/a1.git/'
    anna@web1: Permission denied (publickey,password).
    Load key "/home/anna/.ssh/id_ed25519": invalid format
    Host key verification failed.
    /tmp/pytest-of-anna/pytest-12/test_a_secret_is_held0/token-x8k2m9qz/password.md: not found
    git@git.test:acme/secret-service2.git
    project api-key-3f2a9c1be47d05a8 was renamed
    originSessionId: 7c9e6679-7425-40de-944b-e07fc1f90ae7
""")


def check_held(form, value):
    text = form.replace("§", value)
    assert len(find_secrets(text)) == 1, text
    assert redact(text) == form.replace("§", "[redacted]")
    assert find_secrets(redact(text)) == []


@pytest.mark.ci
@pytest.mark.parametrize("form", SURE_PASSWORDS + PASSWORDS + ANNOUNCED)
def test_a_labelled_password_is_held_and_only_it_is_redacted(form):
    for seed in range(10):
        for password in passwords(seed):
            check_held(form, password)


@pytest.mark.parametrize("form", SURE_PASSWORDS)
def test_a_plain_word_is_held_where_it_can_only_be_the_password(form):
    check_held(form, word(1))
    check_held(form, "-".join(word(seed) for seed in (1, 20, 30)))


@pytest.mark.parametrize("form", TOKENS)
def test_a_labelled_token_is_held_and_only_it_is_redacted(form):
    for seed in range(10):
        for token in tokens(seed):
            check_held(form, token)


@pytest.mark.parametrize("form", SURE_PASSWORDS + PASSWORDS + TOKENS + ANNOUNCED)
def test_a_placeholder_or_variable_is_not_held(form):
    texts = [form.replace("§", stand_in) for stand_in in STAND_INS]
    assert [text for text in texts if find_secrets(text)] == []


@pytest.mark.parametrize("text", HARMLESS)
def test_talk_of_secrets_and_code_and_messages_are_left_alone(text):
    assert redact(text) == text
    assert find_secrets(text) == []


@pytest.mark.parametrize("form", ["PIN: §", "The PIN for the door is §.", "**PIN code:** `§`"])
def test_a_pin_is_held(form):
    for length in (4, 6):
        check_held(form, drawn(string.digits, length, 0))


def test_a_token_under_its_heading_is_held():
    check_held("## API token\n\n```\n§\n```", drawn("0123456789abcdef", 32, 0))


def test_basic_authorization_is_judged_by_what_it_encodes():
    def header(login):
        return "Authorization: Basic " + base64.b64encode(login.encode()).decode()

    assert redact(header(f"anna:{word(1)}")) == "Authorization: Basic [redacted]"
    assert find_secrets(header("user:password")) == []


def test_a_key_in_the_place_of_curls_user_is_held():
    check_held("curl https://api.test -u §: -d a=1", tokens(0)[1])


def test_a_quoted_passphrase_is_redacted_whole():
    check_held('passphrase = "§"', " ".join(word(seed) for seed in (1, 20, 30, 40)))


def test_a_very_long_value_is_redacted_whole():
    for form in ("token=§ and", '"token": "§",', "Bearer § and"):
        check_held(form, drawn("0123456789abcdef", 3000, 0))


def test_a_password_has_one_fingerprint_under_any_label():
    password = passwords(0)[1]
    found = [find_secrets(form.replace("§", password)) for form in SURE_PASSWORDS + PASSWORDS]
    assert len({secret.fingerprint for (secret,) in found}) == 1


def test_a_letter_that_grows_in_lower_case_moves_nothing():
    check_held("İİİ İstanbul password=§ x", passwords(0)[0])
